"""Tables, figures and the HTML page. Reads results and computes none."""
