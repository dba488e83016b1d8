// Answers a customer's question in two steps: write a search query, then answer from the articles it finds.
// Usage: echo '{"question": "Do you ship to Norway?"}' | node app.js
import { readFile } from "node:fs/promises";
import { json } from "node:stream/consumers";
import OpenAI from "openai";

const client = new OpenAI();
const read = (path) => readFile(new URL(path, import.meta.url), "utf8");
const words = (text) => new Set(text.toLowerCase().match(/[a-z]{4,}/g));

async function ask(promptFile, values) {
  const prompt = (await read(promptFile)).replace(/\{(\w+)\}/g, (_, name) => values[name]);
  const completion = await client.chat.completions.create({
    model: "gpt-5-mini",
    messages: [{ role: "user", content: prompt }],
  });
  return completion.choices[0].message.content ?? "";
}

async function search(query) {
  const articles = (await read("articles.txt")).trim().split("\n");
  const overlap = (article) => words(article).intersection(words(query)).size;
  return articles.toSorted((a, b) => overlap(b) - overlap(a)).slice(0, 2);
}

const { question } = await json(process.stdin);
const query = await ask("prompts/query.md", { question });
const articles = await search(query);
console.log(await ask("prompts/answer.md", { question, articles: articles.join("\n") }));
