"""What a study found, as data. A keyed job writes it, and it holds no sentence for a reader."""
