"""Trial runs that help a newcomer: `cordon doctor` and `cordon init`."""
