apiVersion: v2
name: seatrial
description: The service accounts and rights that Seatrial's workflows run with, and optionally the workflows
type: application
version: 0.1.0
appVersion: "0.1.0"
