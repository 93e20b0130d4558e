# micromamba create -f environment.yml, from this folder. Pip adds what is not listed here.
name: shface
channels:
  - conda-forge
dependencies:
  - python=3.14
  - numba>=0.68
  - numpy>=2.5
  - pandas>=3.1
  - pyshtools>=4.14
  - scikit-learn>=1.10
  - scipy>=1.18
  - pip
  - pip:
      - -e .[book]
