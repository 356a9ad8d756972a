from runner.agents.claude import AGENT, DECODER

__all__ = ["DECODER", "read"]
read = AGENT.read
