name: book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements.lock
      - run: make lint
      - run: make reproduce
      - run: make test # The runner's image has Chromium.
        env:
          SHFACE_TEST_BOOK: book/_build/html
      - uses: actions/upload-pages-artifact@v5
        with:
          path: book/_build/html

  # To switch this on, set Pages to deploy from Actions, and the repository variable
  # PUBLISH_BOOK to true.
  publish:
    if: github.event_name == 'push' && vars.PUBLISH_BOOK == 'true'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
