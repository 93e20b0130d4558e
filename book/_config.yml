title: Faces as spherical harmonics
author: the shface contributors
only_build_toc_files: true
execute:
  execute_notebooks: "off" # Papermill has run them.
parse:
  myst_enable_extensions: [colon_fence, dollarmath, smartquotes]
sphinx:
  config:
    # Listed in full, to leave out the default extensions that reach for the network.
    extensions:
      - book.builder.extension
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.mathjax
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments # Idle, but Jupyter Book configures it.
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinxcontrib.bibtex
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_bibfiles: [references.bib]
    bibtex_default_style: plain
    default_role: code
    html_context: { default_mode: auto }
    html_copy_source: false
    html_favicon: _static/icon.svg
    html_show_copyright: false
    html_use_index: false
    html_theme_options:
      footer_content_items: []
      navbar_persistent: []
      search_bar_text: Search this book
      use_download_button: false
      use_fullscreen_button: false
    mathjax_path: tex-svg-full.js
    myst_heading_anchors: 3
    napoleon_use_param: false
    use_jupyterbook_latex: false
    use_multitoc_numbering: false
