"""Ways to edit modules and OpenCL C that the mutators and the reducer share."""
