"""What `import slopes` gives. It is thin, and the only layer that knows all the others.

Each function turns its keywords into `Options` and calls `fitting`. Each class adds methods to a
record from `results`, and a method imports what it needs when it runs, so that starting is quick.
"""
