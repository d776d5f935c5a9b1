"""What rarediag reads and writes: folders, records, sheets and arrays."""
