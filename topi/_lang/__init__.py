"""The language that loops are written in. Each of its four folders imports only those before it:
`maths`, `memory`, `reductions`, `glue`. All may import `hints`.
"""
