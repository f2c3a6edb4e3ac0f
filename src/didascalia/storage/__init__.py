"""Files that appear whole, and the formats that several packages read: JSON, YAML, CSV, zip."""
