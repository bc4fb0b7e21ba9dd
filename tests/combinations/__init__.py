"""Records generated programs under pairs of features, and compares each tree with the true one.

program  draws a program from a seed
truth    runs it on paper, which gives the true calls
emit     writes it as C or C++
factors  lists the features, and gives each seed a choice of them
expect   applies the filter and sampling to the true calls
observe  reads the trees of a trace or a back end
compare  judges one tree against another
runner   builds, records and judges
"""
