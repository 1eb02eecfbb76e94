"""What runs the work: devices, hosts, packed rows, the compilation cache, the allocator."""
