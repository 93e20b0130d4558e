"""From scores to error rates.

A score matrix has a row per probe and a column per person, and higher is more alike. Minus
infinity marks a comparison that could not be made because a scan failed. That, NaN and ties all
count against the method.
"""

# Gallery scans per person.
PROTOCOLS = {"T1": 1, "T2": 2, "T3": 3, "T4": 4}
# The name of the protocol that a manifest's `role` column sets.
ROLES = "roles"
