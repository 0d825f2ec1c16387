"""The same campaign on a Ray cluster. Only these modules import Ray, which is optional."""
