from pathlib import Path

from didascalia.evaluation.java import HOW_TO_GET_JAVA

results = Path(snakemake.params.results)
print("\n" + (results / "summary.txt").read_text("utf-8"))
if snakemake.params.lacks_meteor:
    print(HOW_TO_GET_JAVA)
for note in snakemake.params.notes:
    print(note)
for description in sorted(results.glob("models/[!.]*/captioner.json")):
    if description.parent.name not in snakemake.params.languages:
        print(f"{description.parent} is not from today's grid, and is left as it was.")
print(f"The tables, plots, report.html and models are in {results}/")
