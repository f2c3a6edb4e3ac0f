"""What any part may need: files, the cache, downloads, images, the model hub and errors."""
