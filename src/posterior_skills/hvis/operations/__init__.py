"""From a request to a result, and all reading and writing of files. `commands` declares the operations."""
