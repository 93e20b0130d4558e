# micromamba create -f environment.yml, from this folder. Pip adds what is not listed here.
name: shface
channels:
  - conda-forge
dependencies:
  - python=3.11
  - numba>=0.61
  - numpy>=2
  - pandas>=2.2
  - pyshtools>=4.13.1
  - scikit-learn>=1.6
  - scipy>=1.15
  - pip
  - pip:
      - -e .[book]
