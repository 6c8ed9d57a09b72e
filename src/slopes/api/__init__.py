"""What `import slopes` gives. It is thin, and the only layer that knows all the others."""
