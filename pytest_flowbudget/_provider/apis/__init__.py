"""The APIs that the provider serves. Nothing outside this folder knows their field names."""

from pytest_flowbudget._provider.apis.base import Api
from pytest_flowbudget._provider.apis.bedrock import ClaudeOnBedrock, Converse, TitanEmbeddings
from pytest_flowbudget._provider.apis.chat import Chat
from pytest_flowbudget._provider.apis.gemini import Gemini, GeminiEmbeddings
from pytest_flowbudget._provider.apis.messages import Messages, MessagesOnVertex
from pytest_flowbudget._provider.apis.openai import OpenAiEmbeddings
from pytest_flowbudget._provider.apis.responses import Responses

# OpenAI's come last, since they answer for any SDK that the others do not know.
APIS: tuple[Api, ...] = (
    *(Messages(), MessagesOnVertex()),
    *(Gemini(), GeminiEmbeddings()),
    *(Converse(), ClaudeOnBedrock(), TitanEmbeddings()),
    *(OpenAiEmbeddings(), Responses(), Chat()),
)
