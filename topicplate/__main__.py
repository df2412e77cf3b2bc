from topicplate.cli.app import main

main()
