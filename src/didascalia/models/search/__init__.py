"""From a trained decoder and an image's features to a caption."""
