# Copy dist/ into _static/chirpless, then run `sphinx-build . _build` and serve _build over HTTP.

project = "A search in Sphinx"
html_static_path = ["_static"]
html_js_files = [("chirpless/chirpless.js", {"type": "module"})]
