"""Time mrpca and its peers side by side, as whole processes, and check that their answers agree."""
