"""The two types that everything passes around, Observation and Maps, and their parts."""
