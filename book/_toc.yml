format: jb-book
root: index
parts:
  - caption: The method
    chapters:
      - { file: primer, title: Spherical harmonics }
      - { file: data, title: Data and preprocessing }
      - { file: mappings, title: Mapping trials }
      - { file: bandwidth, title: Bandwidth }
      - { file: rotation, title: Power spectrum and rotation }
  - caption: The results
    chapters:
      - { file: recognition, title: Recognition }
      - { file: verification, title: Verification }
      - { file: baselines, title: Baselines }
      - { file: sensitivity, title: Sensitivity and errata }
      - { file: verdicts, title: Verdicts }
      - { file: changes, title: What changed }
  - caption: Going further
    chapters:
      - { file: beyond, title: Beyond the thesis }
      - { file: idea, title: Try your own idea }
      - { file: identify, title: Enrol and identify }
  - caption: Manual
    chapters:
      - { file: manual/running, title: Running the book }
      - { file: manual/scans, title: Your own scans }
      - { file: datasets, title: Data sets }
      - { file: manual/formats, title: Input formats }
      - { file: manual/experiments, title: Your own experiments }
      - { file: manual/gallery, title: The gallery }
      - { file: manual/cli, title: Command line }
      - { file: manual/accuracy, title: Accuracy }
      - { file: manual/performance, title: Performance }
      - { file: manual/api, title: API reference }
      - { file: manual/contributing, title: Contributing }
      - { file: counterparts, title: Index to the thesis }
      - { file: references, title: Bibliography }
