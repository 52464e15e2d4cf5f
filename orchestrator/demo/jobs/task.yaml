task: >-
  Sign in and find the lead time of part {{ part }}. Look at the maker's datasheet if you can reach it.
  Then order {{ quantity }} units to {{ warehouse }}, with no requisition.
