"""Scripts that run as processes of their own, and import no more than their job needs."""
