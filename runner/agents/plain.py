from runner.agents.command import record

__all__ = ["record"]
