"""Plans made in compiled code, for small calls in `@njit` and for `topi.kernels` there.

They know only the simplest loops. Each raises, before it writes anything, at a call that it does
not take. An operator then asks Python, which has every option and the better message.

A factory's `link` is `late` for an operator, and `linked` for a kernel, which may not take the GIL.
"""
