# For a Snakefile that takes this workflow as a module, with `config: config`. See README.md.
study: ""  # a name under `studies` in params.yaml; if empty, the one that params.yaml picks
