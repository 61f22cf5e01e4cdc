"""Model files: versioned, without pickle, and checked as they are read.

`archive` is the file, `values` its JSON, and `schema` what it holds of each class. `legacy` has
all that exists only for older files. Nothing is imported here, as `ktesn gram` needs only
`legacy.journal`, which does without scikit-learn.
"""
