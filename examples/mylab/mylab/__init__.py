"""An example of a lab's own package. docs/extending.md explains it."""
