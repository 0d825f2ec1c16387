"""The commands: parse, call, print. Each imports its work only when it runs, so that `--help` is quick."""
