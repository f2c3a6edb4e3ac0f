"""Finding, opening and comparing photographs."""
