site_name: Ladle
strict: true
use_directory_urls: false # so that the pages open from a folder, without a server
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from the network
extra_css: [site.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      custom_templates: docs/.templates
      handlers:
        python:
          paths: [src]
          options:
            allow_inspection: false # read the source, so that Ladle need not be installed
            docstring_style: numpy
            filters:
              - "!^_"
              # Members that only Ladle itself uses
              - "!^(answers|checked_score|config|further_rows|level_in|outcome_kind|outcome_options|stages)$"
              - "!^(tables|times|training_of|type_table|unwrapped|workings)$"
            heading_level: 3
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - Start:
      - tutorial.md
      - app.md
  - Use:
      - input.md
      - model.md
      - outcomes.md
      - validation.md
      - approval.md
      - deployment.md
  - Go further:
      - learners.md
      - structures.md
      - scale.md
      - reference.md
  - Background:
      - benchmarks.md
      - papers.md
      - architecture.md
      - contributing.md
