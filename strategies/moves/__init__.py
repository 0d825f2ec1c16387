"""One module for each operation. A move adds that operation to a program, with whatever it needs around it."""
