"""Rating captions as right or wrong, without knowing which system wrote them."""
