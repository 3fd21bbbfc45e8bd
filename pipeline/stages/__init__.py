"""One module per DVC stage, whose `main` reads params, calls the library and writes outputs."""
