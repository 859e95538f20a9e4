"""Instance and solution files. docs/files.md describes each format."""
