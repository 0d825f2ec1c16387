"""New bugs planted in the newest release: does a run that meets one ever exit 0?"""
