"""Cases, their launches, and the files that hold them."""
