"""The web page on which a person decides, for reviews and ratings alike."""
