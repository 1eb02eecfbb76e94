"""Flax modules.

A head takes rows of sentence vectors in which documents lie end to end, and `document_ids` that
number them, with 0 for padding. It gives a logit for each gap, alone or in `HeadOutputs`. Those
between two documents mean nothing.
"""
