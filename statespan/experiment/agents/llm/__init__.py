"""Language models as participants, through any server of OpenAI's chat-completions protocol."""
