"""Where a model's captions land: a table that people can edit, or files beside the photographs."""
