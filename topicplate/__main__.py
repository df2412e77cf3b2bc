from topicplate.cli.app import run

run()
