"""A pretrained vision-language model, as it comes or tuned to a study's captions."""
