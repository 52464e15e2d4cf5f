"""The record in other tools' formats."""
