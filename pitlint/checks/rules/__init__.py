"""The rules about SQL, one file for each family.

To add one, give its family's file the wording, the `SqlRule` and a branch in one of the family's tests,
and write its page in the top-level rules/. `checks/causes.py` has the order in which the tests are tried.
"""
