"""One record for each dialect.

To add one, write a file here whose `DIALECT` says how it differs from standard SQL (`record.py` has the
fields), and name the file in `registry.py`. Other code asks a record about a capability, never for its name.
"""
